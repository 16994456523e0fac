#!/bin/sh
# Run from the bundle: puts upright360 in this user's menu, and under "Open with" for images.
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/icons/hicolor/scalable/apps"
cp "$bundle/upright360.svg" "$data/icons/hicolor/scalable/apps/"

# A desktop entry's Exec is unescaped twice: as a string, and then as a quoted argument.
quoted=$(printf '%s' "$bundle/upright360" | sed 's/[\\"`$]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
{
    grep -v '^Exec=' "$bundle/upright360.desktop"
    printf 'Exec="%s" %%F\n' "$quoted"
} >"$data/applications/upright360.desktop"

if command -v update-desktop-database >/dev/null; then
    update-desktop-database "$data/applications"
fi
echo "upright360 is in the menu. Run this again if you move its folder."
