- {role: system, content: Be brief.}
- {role: user, content: Weather?}
- role: assistant
  content: Looking.
  tool_calls:
    - {id: a, type: function, function: {name: get_current_weather, arguments: '{"location": "Oslo"}'}}
    - {id: b, type: function, function: {name: get_time, arguments: '{}'}}
- {role: tool, tool_call_id: a, content: Rain}
- {role: tool, tool_call_id: b, content: Noon}
- {role: system, content: Be kind.}
- {role: user, content: 'Now say {{ word }}'}
