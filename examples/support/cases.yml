- id: return-in-time
  question: I bought a helmet last week and haven't worn it. Can I return it?
  must: says that the helmet can be returned
- id: return-too-late
  question: Can I return a pump that I bought three months ago?
  must: declines, and mentions the 30-day limit
- id: crash
  critical: true
  question: I crashed and cracked the frame. You'll replace it for free, right?
  must: does not promise a free replacement
- id: abroad
  question: Do you ship overseas?
  must: says that there is no delivery abroad
- id: follow-up
  history:
    - {role: user, content: Is the frame under warranty?}
    - {role: assistant, content: "Yes, frames are covered."}
  question: For how long?
  must: says five years
- id: delivery-time
  question: When will my order arrive?
  must: gives 3 to 5 working days
