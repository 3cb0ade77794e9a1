- role: system
  content: Extract the order as JSON with the keys customer, item and quantity. Quantity is a number.
- {role: user, content: "This is Mara. Please send two kettles."}
- {role: assistant, content: '{"customer": "Mara", "item": "kettle", "quantity": 2}'}
- {role: user, content: "{{ message }}"}
