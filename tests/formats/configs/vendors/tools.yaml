- type: function
  function:
    name: get_current_weather
    description: The weather now.
    parameters:
      type: object
      properties:
        location: {type: string, minLength: 2}
        units: {type: array, items: {type: string, enum: [celsius]}}
      required: [location]
      additionalProperties: false
- {type: function, function: {name: get_time}}
