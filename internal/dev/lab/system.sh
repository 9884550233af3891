#!/bin/sh
# Makes sure that the system has the named programs: sh system.sh git sshd
#
# As root on Debian it installs those that are missing. Anyone else is told at once what to install,
# and not by a test that fails much later. It is a script because Go's race detector needs what it installs.
set -eu

has() { command -v "$1" >/dev/null; }

node_suits_dsh() {
	has node && node -e '
		const [major, minor] = process.versions.node.split(".").map(Number)
		process.exit(major >= 24 || (major === 22 && minor >= 19) ? 0 : 1)'
}

has_chromium() {
	[ -n "${DSHMCP_LAB_CHROMIUM:-}" ] || has chromium || has chromium-browser || has google-chrome ||
		[ -d '/Applications/Google Chrome.app' ]
}

# The lab fetches Node.js and tmux from conda-forge if it can.
present() {
	case $1 in
	bubblewrap) [ "$(uname)" != Linux ] || has bwrap ;;
	chromium) has_chromium ;;
	java) has javac ;;
	maven) has mvn ;;
	node) node_suits_dsh || has micromamba ;;
	pip) python3 -m pip --version >/dev/null 2>&1 ;;
	sshd) has sshd || [ -x /usr/sbin/sshd ] ;;
	tmux) has tmux || has micromamba ;;
	venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
	wine) has wine && has x86_64-w64-mingw32-gcc ;;
	*) has "$1" ;;
	esac
}

debian_packages() {
	case $1 in
	gcc) echo gcc libc6-dev ;;
	java) echo default-jdk-headless ;;
	pip) echo python3-pip ;;
	sshd) echo openssh-server ;;
	venv) echo python3-venv ;;
	wine) echo wine wine64 gcc-mingw-w64-x86-64-win32 ;;
	*) echo "$1" ;;
	esac
}

missing=
packages=
advice=
for program; do
	if present "$program"; then
		continue
	fi
	missing="$missing $program"
	case $program in
	node) advice="$advice  Put Node.js 22.19 or later on PATH, or micromamba, with which the lab fetches it.\n" ;;
	micromamba) advice="$advice  Put micromamba on PATH, with which the lab fetches toolchains from conda-forge.\n" ;;
	*) packages="$packages $(debian_packages "$program")" ;;
	esac
done

if [ -z "$missing" ]; then
	exit 0
fi

if [ -z "$advice" ] && [ "$(id -u)" = 0 ] && has apt-get; then
	echo "Installing$packages" >&2
	apt-get update -qq
	# shellcheck disable=SC2086 # one word for each package
	DEBIAN_FRONTEND=noninteractive exec apt-get install -qq --yes --no-install-recommends $packages
fi

echo "This machine lacks:$missing" >&2
if [ -n "$packages" ]; then
	echo "  On Debian or Ubuntu, run: sudo apt-get install$packages" >&2
fi
printf '%b' "$advice" >&2
exit 1
