- role: system
  content: file://system.txt
- role: user
  content: "In YAML: {{ word }}"
