# LOOPBACK stands for the test server's address.
prompts:
  - {label: plain, raw: "Say {{ word }}.\n\n  Then stop.\n"}
  - {label: turns, raw: "system: Be brief.\nuser: Hello\nassistant: Hi\nuser: Say\n{{ word }}"}
  - {label: chat, id: 'file://chat.yaml'}
  - {label: image-line, raw: "What is this?\n{{ picture }}\nSay {{ word }}."}
  - label: image-url
    raw: '[{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "{{ picture }}"}}]}]'
  - label: image-block
    raw: >-
      [{"role": "user", "content": [{"type": "image",
      "source": {"type": "base64", "media_type": "image/png", "data": "{{ picture }}"}}]}]
  - {label: parts, raw: '[{"role": "user", "parts": [{"text": "Hi"}]}, {"role": "model", "parts": [{"text": "Yes?"}]}]'}
x-schema: &schema {type: object, properties: {ripe: {type: boolean}}, additionalProperties: false}
x-format: &format {type: json_schema, json_schema: {name: fruit, schema: *schema}}
x-server: &server {apiBaseUrl: LOOPBACK/v1, apiKey: not-needed}
x-sampling: &sampling {temperature: 0.4, max_tokens: 40, stop: [END], presence_penalty: 0.5, reasoning_effort: low}
providers:
  - {id: 'anthropic:messages:claude-haiku-4-5', prompts: [plain, turns, chat, image-block]}
  - {id: 'anthropic:claude-sonnet-4-6', prompts: [plain], config: {temperature: 1, top_p: 0.5, top_k: 5, stop_sequences: [END]}}
  - id: anthropic:claude-sonnet-4-6
    prompts: [plain]
    config: {thinking: {type: enabled, budget_tokens: 4000}, top_p: 0.5, tools: 'file://tools.yaml', tool_choice: required}
  - id: anthropic:claude-opus-4-8
    prompts: [plain]
    config: {temperature: 1, tools: [{name: get_time, input_schema: {type: object}}], tool_choice: {type: tool, name: get_time}}
  - {id: 'anthropic:claude-haiku-5-5', prompts: [plain], config: {effort: low, output_format: {type: json_schema, schema: *schema}}}
  - {id: 'anthropic:claude-opus-5', prompts: [plain], config: {thinking: {type: enabled, budget_tokens: 2000}}}
  - {id: 'anthropic:claude-opus-5-5', prompts: [plain], config: {thinking: {type: disabled}, extra_body: {speed: fast}}}
  - {id: 'anthropic:claude-sonnet-5-5', prompts: [plain], config: {thinking: {type: disabled}}}
  - {id: 'anthropic:claude-sonnet-5', prompts: [plain], config: {timeout: 30000}}
  - {id: 'anthropic:claude-fable-5-2', prompts: [plain]}
  - {id: 'google:gemini-2.5-flash', prompts: [plain, chat, image-line, parts], config: {topP: 0.5}}
  - {id: 'google:gemini-3.5-flash', prompts: [plain], config: {temperature: 0.2}}
  - id: google:gemini-3.1-pro-preview
    prompts: [plain, chat]
    config:
      temperature: 0.2
      maxOutputTokens: 99
      systemInstruction: Be exact.
      generationConfig: {topK: 3, thinkingConfig: {thinkingLevel: LOW}}
      safetySettings: [{category: HARM_CATEGORY_HARASSMENT, threshold: BLOCK_NONE}]
  - {id: 'google:gemini-3.8-flash', prompts: [plain], config: {temperature: 0.2, tools: 'file://tools.yaml', tool_choice: required}}
  - {id: 'google:gemini-4-argon', prompts: [plain], config: {topP: 0.5, responseSchema: '{"type": "object"}'}}
  - {id: 'azure:chat:support', prompts: [plain, chat, image-url]}
  - {id: 'azure:chat:support', prompts: [plain], config: {<<: *sampling, apiVersion: '2024-10-21', response_format: {type: json_object}}}
  - {id: 'azureopenai:chat:thinker', prompts: [plain], config: {isReasoningModel: true, temperature: 1}}
  - {id: 'azure:chat:gpt-5.4-mini', prompts: [plain], config: {omitDefaults: true, max_tokens: 30}}
  - {id: 'azure:chat:gpt-6-luna', prompts: [plain]}
  - {id: 'azure:chat:mine', prompts: [plain], config: {modelName: gpt-6-luna, reasoning_effort: none, max_tokens: 30, verbosity: low}}
  - {id: 'azure:chat:gpt-6-astra', prompts: [plain]}
  - {id: 'ollama:chat:llama3.2:3b', prompts: [plain, chat]}
  - id: ollama:chat:qwen3
    prompts: [plain]
    config: {temperature: 0, num_ctx: 8192, think: false, tools: 'file://tools.yaml', passthrough: {format: json, options: {min_p: 0.1}}}
  - {id: 'ollama:llama3.2', prompts: [plain, chat], config: {num_predict: 20}}
  - {id: 'ollama:completion:llama3.2:1b', prompts: [plain], config: {system: Be brief.}}
  - {id: 'groq:llama-3.3-70b-versatile', prompts: [plain], config: *server}
  - {id: 'groq:openai/gpt-oss-120b', prompts: [plain], config: {<<: [*server, *sampling], include_reasoning: false}}
  - {id: 'groq:qwen/qwen3-32b', prompts: [plain], config: {<<: *server, reasoning_format: hidden, reasoning_effort: none}}
  - {id: 'mistral:mistral-small-latest', prompts: [plain, chat]}
  - {id: 'mistral:chat:mistral-large-latest', prompts: [plain], config: {<<: *sampling, response_format: *format, safe_prompt: true}}
  - {id: 'deepseek:deepseek-chat', prompts: [plain], config: *server}
  - {id: 'deepseek:deepseek-flash', prompts: [plain], config: {<<: [*server, *sampling]}}
  - {id: 'xai:grok-3', prompts: [plain], config: {<<: [*server, *sampling]}}
  - {id: 'xai:grok-4.3', prompts: [plain], config: {<<: [*server, *sampling]}}
  - {id: 'xai:grok-4.7', prompts: [plain], config: {<<: [*server, *sampling]}}
  - {id: 'xai:grok-4.20-non-reasoning', prompts: [plain], config: *server}
  - {id: 'xai:grok-code-fast-1', prompts: [plain], config: {<<: [*server, *sampling]}}
  - {id: 'togetherai:meta-llama/Llama-3.3-70B', prompts: [plain], config: *server}
  - {id: 'togetherai:chat:Qwen/Qwen3', prompts: [plain], config: {<<: [*server, *sampling], top_k: 9, response_format: *format}}
  - {id: 'openai:chat:local', prompts: [image-url], config: {<<: *server, apiKey: sk-1234, timeout: 5000}}
tests:
  - vars: {word: hello, picture: 'file://square.png'}
    assert:
      # Which answers pass tells the form in which each provider hands on text, JSON and tool calls.
      - type: javascript
        value: |
          if (typeof output === 'string') return /Paris|"input":\{"location":"Boston|yellow/.test(output)
          const call = output[0] || {}
          return output.ripe === 1 || (call.functionCall || call.function || {}).name === 'get_time'
      - {type: llm-rubric, value: Is fine., provider: 'anthropic:messages:judge', weight: 0}
