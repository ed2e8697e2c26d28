$schema: /access/permission-1.yml
labels: {}

name: team
description: Membership of the team
service: github-org-team
org: example
team: team
