check: uv run pytest -q
review: Object unless a new test shows the bug, and the fix goes no further than that bug.
tasks:
  - name: audit
    itemsCommand: git ls-files 'src/*.py'
    permissions: read-only
    instruction: Read {item} for bugs. Report only those that you can show with an input.
    outputSchema:
      type: object
      required: [bugs]
      properties:
        bugs:
          type: array
          items:
            type: object
            required: [file, input, expected]
            properties: {file: {type: string}, input: {type: string}, expected: {type: string}}
  - name: fix
    itemsFrom: audit.bugs
    instruction: Add a test that shows this bug, and mend it. Give up if it is no bug.
    subject: Mend finding {item} of the audit
