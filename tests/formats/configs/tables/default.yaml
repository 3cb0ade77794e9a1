assert: [{type: not-contains, value: Ecuador}]
