check: uv run pytest -q
finalCheck: "! git grep -n 'import six' -- src"
protect: [tests/]
tasks:
  - name: port
    itemsCommand: git grep -l 'import six' -- src
    instruction: We only run on Python 3 now. Replace each use of six in {item}.
    check: '! grep -n six "$DSHMCP_ITEM"'
    subject: Stop using six in {item}
