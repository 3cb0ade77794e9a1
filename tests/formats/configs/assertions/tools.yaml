- type: function
  function:
    name: get_current_weather
    parameters:
      type: object
      properties:
        location: {type: string}
        unit: {enum: [celsius, fahrenheit]}
