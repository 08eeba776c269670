---
# The installed version's packages stay on the host, as the way back from the next.
firepit_package_shelf: /var/cache/firepit-packages
firepit_package_is_upgrade: "{{ firepit_check_installed not in ['', firepit_check_wanted] }}"
