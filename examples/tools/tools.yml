- type: function
  function:
    name: get_weather
    description: The weather in a city today.
    parameters:
      type: object
      properties: {city: {type: string}}
      required: [city]
- type: function
  function:
    name: set_timer
    description: Start a countdown.
    parameters:
      type: object
      properties: {minutes: {type: integer}}
      required: [minutes]
