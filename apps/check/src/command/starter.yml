$schema: blocks/v2
name: My project

# With none, Toolyard's default model is used.
# ai: {provider: openai, model: gpt-5-mini}

philosophy:
  - Code says what it does in the words of the domain.

domain:
  entities:
    order:
      fields: [id, items, total]
  semantics:
    money:
      description: An amount in whole cents, never a fraction.

validators:
  - schema # Each block's definition is complete.
  - shape # Its code parses, and exports something.
  - name: domain # A model reads it against these rules.
    config:
      rules:
        - id: no_swallowed_errors
          description: An error is handled or passed on, never ignored.
  # - {name: lint, command: eslint "$BLOCK_PATH"}

blocks:
  example:
    description: Adds up an order.
    path: src # A folder or a file.
    exclude: ["**/*.test.ts"]
    inputs:
      - {name: order, type: entity.order}
    outputs:
      - {name: total, type: number, semantics: [money]}
