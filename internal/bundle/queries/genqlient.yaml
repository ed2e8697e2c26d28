schema: ../schema/schema.graphql
operations:
  - "*.graphql"
generated: generated.go
package: queries
optional: pointer
casing:
  default: auto_camel_case
bindings:
  # In results JSON is text; as a filter it is an object.
  JSON:
    type: string
