#!/bin/sh
# Run lint, types, the manual's build and all tests through tox, setting up whatever that needs. Arguments go to tox.
set -eu
cd "$(dirname "$0")/.."

# What Qt and napari's canvas load, and the Debian or Ubuntu package that has it.
LIBRARIES="
libEGL.so.1=libegl1 libGL.so.1=libgl1 libGLX_mesa.so.0=libglx-mesa0 libX11-xcb.so.1=libx11-xcb1
libbrotlidec.so.1=libbrotli1 libdbus-1.so.3=libdbus-1-3 libfontconfig.so.1=libfontconfig1
libglib-2.0.so.0=libglib2.0-0 libgssapi_krb5.so.2=libgssapi-krb5-2
libxcb-cursor.so.0=libxcb-cursor0 libxcb-icccm.so.4=libxcb-icccm4 libxcb-image.so.0=libxcb-image0
libxcb-keysyms.so.1=libxcb-keysyms1 libxcb-randr.so.0=libxcb-randr0
libxcb-render-util.so.0=libxcb-render-util0 libxcb-shape.so.0=libxcb-shape0
libxcb-xfixes.so.0=libxcb-xfixes0 libxkbcommon-x11.so.0=libxkbcommon-x11-0
"

missing_packages() {
    present=$(PATH="$PATH:/sbin" ldconfig -p)
    for entry in $LIBRARIES; do
        case "$present" in *"${entry%=*} "*) ;; *) printf ' %s' "${entry#*=}" ;; esac
    done
    command -v xvfb-run >/dev/null || printf ' xvfb'
    command -v xauth >/dev/null || printf ' xauth'
    python3 -c 'import ensurepip' 2>/dev/null || printf ' python3-venv ca-certificates'
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if command -v apt-get >/dev/null && missing=$(missing_packages) && [ -n "$missing" ]; then
    echo "Installing with apt-get what the tests need and this machine lacks:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086  # one word a package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $missing
fi

if [ ! -x .venv-tox/bin/tox ]; then
    echo "Installing tox into .venv-tox"
    python3 -m venv .venv-tox
    .venv-tox/bin/python -m pip install --quiet tox tox-uv
fi

if command -v xvfb-run >/dev/null; then
    export QT_QPA_PLATFORM=xcb  # not the desktop's Wayland
    exec xvfb-run --auto-servernum --server-args="-screen 0 1440x900x24" .venv-tox/bin/tox "$@"
fi
exec .venv-tox/bin/tox "$@"
