$schema: /app-interface/app-interface-settings-1.yml
labels: {}

name: settings
description: Settings of the example estate
repoUrl: https://git.example.com/app-interface

# Secrets come from the tables of config.toml.
vault: false

kubeBinary: oc
saasDeployJobTemplate: saas-deploy
hashLength: 7
