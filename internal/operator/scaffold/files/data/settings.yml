$schema: /app-interface/app-interface-settings-1.yml
labels: {}

name: settings
description: Settings of the whole site
repoUrl: https://git.example.com/app-interface

# Secrets are tables of config.toml. With true, they are in Vault.
vault: false

kubeBinary: kubectl
saasDeployJobTemplate: saas-deploy
hashLength: 7
