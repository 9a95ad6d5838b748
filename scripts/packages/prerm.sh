#!/bin/sh
# Disconnects each user's agents while the program is still there. Keys and history stay.
[ "$1" = remove ] || exit 0

getent passwd | while IFS=: read -r user _ _ _ _ home _; do
  [ -d "$home/.local/share/searchdeck" ] || continue
  # Whoever connected another copy of Searchdeck goes on using it.
  bridge=$home/.dsh/searchdeck/worker.json
  if [ -f "$bridge" ] && ! grep -qF '"/opt/searchdeck/' "$bridge"; then continue; fi
  # As that user: root has no business in files that they control.
  setsid --wait runuser -u "$user" -- env -i HOME="$home" LANG=C.UTF-8 PATH=/usr/bin:/bin \
    timeout 60 /opt/searchdeck/searchdeck remove-everything </dev/null >/dev/null ||
    echo "Searchdeck could not disconnect the agents of $user." >&2
done
exit 0
