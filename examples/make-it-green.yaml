check: uv run pytest -q             # passes now, and must after every merge
finalCheck: uv run ruff check .     # fails now, and must pass at the end
review: Object if a rule is switched off, or an error is hidden and not mended.
escalate: {reasoningEffort: max}    # a task that fails gets one harder try
maxCost: 5                          # US dollars
tasks:
  - name: lint
    itemsCommand: uv run ruff check . -q --output-format concise | sed 's/:/\t/'
    rounds: 3
    instruction: Make {item} pass the linter.
