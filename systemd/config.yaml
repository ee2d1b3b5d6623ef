# The settings of the manifest-sync service. Its keys are the long flags of `manifest-sync run`.
# After a change:
#
#   manifest-sync check --config /etc/manifest-sync/config.yaml
#   systemctl reload manifest-sync
#
# Anyone can read this file, so keep secrets in files of their own beside it, for root alone. Name
# such a file here without a folder, and hand it to the service with `systemctl edit manifest-sync`:
#
#   [Service]
#   LoadCredential=git-token:/etc/manifest-sync/git-token
#
# The unit already does so for /etc/manifest-sync/kubeconfig. A changed credential needs a restart.

## /healthz, /readyz, /metrics and webhooks.
#listen: 127.0.0.1:9464
#log-format: json

## A set is one path of one repository, kept in one cluster under one name.
sets:
#- name: shop
#  repo: https://git.example.com/acme/deploy.git
#  ref: main
#  path: shop
#  kubeconfig: kubeconfig
#  interval: 30s
#
#  ## A private repository over HTTPS.
#  #git-username: deploy
#  #git-password-file: git-token
#
#  ## Over SSH, with a repo such as git@git.example.com:acme/deploy.git.
#  #ssh-key-file: ssh-key
#  #known-hosts: known_hosts
#
#  ## Decrypt SOPS files.
#  #sops-age-key-file: age-key
#
#  ## For the first days: delete nothing, and only report hand edits.
#  #no-prune: true
#  #drift: report
#
#  ## Return to the last healthy commit when a new one is not healthy in time.
#  #rollback: true
#  #timeout: 5m
