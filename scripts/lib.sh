# What the scripts beside this file share. They run it from the top of the checkout.

fail() { echo "$0: $*" >&2; exit 1; }

# install_wakeful EXTRAS [PIP_ARGUMENT...]: into .venv, unless it is there and up to date.
install_wakeful() {
  extras=$1; shift
  stamp=.venv/installed$(printf %s "$extras" | tr -d '[]')
  sum=$(cat pyproject.toml web/package-lock.json | cksum)
  [ "$(cat "$stamp" 2>/dev/null)" != "$sum" ] || return 0
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "needs Python 3.11 or later"
  echo "Installing wakeful into .venv" >&2
  [ -x .venv/bin/pip ] || python3 -m venv .venv
  .venv/bin/pip install --quiet --upgrade 'pip>=25.1'
  .venv/bin/pip install --quiet --no-compile --editable ".$extras" "$@"
  echo "$sum" >"$stamp"
}

# The tests' PostgreSQL, Chromium, nginx and sshd, from Debian's packages where any is missing.
install_programs() {
  missing=
  has() { PATH="$PATH:/usr/sbin" command -v "$1" >/dev/null; }
  has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
  has chromium || missing="$missing chromium"
  has nginx || missing="$missing nginx-light"
  has sshd || missing="$missing openssh-server"
  has faketime || [ "$(uname)" != Linux ] || missing="$missing faketime"
  has ip || [ "$(uname)" != Linux ] || missing="$missing iproute2"
  [ -n "$missing" ] || return 0
  has apt-get || fail "install these first:$missing"
  echo "Installing$missing with apt-get" >&2
  sudo=; [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    $missing openssh-client fonts-dejavu-core fonts-liberation >/dev/null
}

# The five built-in agents at their tested versions, and a Node that is new enough for them.
install_agents() {
  if ! PATH="$PWD/.tools/node/bin:$PATH" node -e 'process.exit(+(parseInt(process.versions.node) < 22))'; then
    command -v micromamba >/dev/null || fail "the real agents need Node 22 or later"
    micromamba create --quiet --yes --override-channels -c conda-forge -p "$PWD/.tools/node" 'nodejs>=22'
  fi
  sum=$(cksum <tests/real_agents/package-lock.json)
  stamp=tests/real_agents/node_modules/installed
  [ "$(cat $stamp 2>/dev/null)" != "$sum" ] || return 0
  PATH="$PWD/.tools/node/bin:$PATH" npm --prefix tests/real_agents ci --ignore-scripts --no-audit --no-fund
  echo "$sum" >$stamp
}
