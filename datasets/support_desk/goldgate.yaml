name: support-desk
dataset: cases
agent:
  claude: {model: claude-sonnet-5-6, prompt: prompts/support.md}
tools: tools
production:
  forbidden_tools: [delete_account]
  settle_seconds: 0   # each session here is one request
  canary: {stages: [25, 50, 100]}
