- vars: vars/*.yaml
  options: {disableDefaultAsserts: true}
  assert: [{type: contains, value: color}]
- vars: {n: [15, 16]}
- vars: {n: [a, b]}
  options: {disableVarExpansion: true}
