schema: ../schema/schema.graphql
operations:
  - "*.graphql"
generated: generated.go
package: queries
optional: pointer
bindings:
  # In results JSON is text; as a filter it is an object.
  JSON:
    type: string
