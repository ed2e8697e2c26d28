$schema: /access/user-1.yml
labels: {}

name: Example user
org_username: example-user
github_username: example-user

roles:
- $ref: /team/role.yml
