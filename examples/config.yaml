# Settings of manifest-sync. Every key is a long flag; `man 5 manifest-sync` lists them all.
#
# Test them:   manifest-sync check --config config.yaml
# Apply them:  systemctl reload-or-restart manifest-sync
#
# A relative path starts at this file's folder. A kubeconfig or credential is first looked for among
# the unit's credentials (LoadCredential=).

# Serve /healthz, /readyz, /metrics and webhooks. Off by default. A change needs a restart, not a reload.
#listen: 127.0.0.1:9464
#log-format: json

# A set is one path of one repository, synced to one cluster under one name.
sets:
#  - name: platform
#    repo: https://git.example.com/ops/platform.git
#    path: clusters/production
#    kubeconfig: kubeconfig

#  - name: shop
#    repo: https://git.example.com/shop/deploy.git
#    ref: main                        # a branch, tag, commit or semver range
#    path: overlays/production
#    kubeconfig: kubeconfig
#    git-password-file: git-token
#    interval: 1m
#    namespace: shop                  # for objects that name none
#    label: {team: shop}
#    var: {REGION: eu-west}           # turns ${REGION} on
#    depends-on: [platform]           # synced once that set is healthy
#    rollback: true                   # when a commit is not healthy within the timeout
#    timeout: 10m
#    windows:                         # outside them new commits wait
#      - {days: mon-thu, hours: "09:00-17:00", time-zone: Europe/Berlin}
#    notify-url-file: slack-url
#    notify-format: slack
