$schema: /app-sre/escalation-policy-1.yml
labels: {}

name: team
description: How to reach the team
channels:
  email:
  - team@example.com
  slackUserGroup:
  - $ref: /team/permission.yml
  jiraBoard: []
