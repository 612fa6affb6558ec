# Shared by the scripts: where builds and test programs go, and how those programs are got.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/toolyard-dev/target}

# Outside the home folder, because some tests run these programs as another user.
programs=${TOOLYARD_DEV_PROGRAMS:-/var/tmp/toolyard-dev-$(id -u)}
mkdir -p "$programs"
if [ -L "$programs" ] || [ ! -O "$programs" ]; then
  echo "$programs belongs to someone else; set TOOLYARD_DEV_PROGRAMS" >&2
  exit 1
fi
umask 022

has() { command -v "$1" >/dev/null; }

free_port() {
  node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close() })'
}

conda_install() {
  micromamba create --quiet --yes --always-copy --prefix "$programs/$1" --channel conda-forge "$2" >&2
}

npm_install() {
  local folder=$programs/$1
  shift
  mkdir -p "$folder"
  npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$folder" "$@" >&2
}

# Installs npm packages, unless that folder has had exactly these.
npm_once() {
  [ "$(cat "$programs/$1/installed" 2>/dev/null)" = "$*" ] || { npm_install "$@" && echo "$*" >"$programs/$1/installed"; }
}

# Prints the programs' folder of a Python environment that has exactly these packages.
python_once() {
  local folder=$programs/$1
  [ "$(cat "$folder/installed" 2>/dev/null)" = "$*" ] || {
    python3 -m venv --clear "$folder" && "$folder/bin/pip" install --quiet "${@:2}" && echo "$*" >"$folder/installed"
  } >&2 || return
  echo "$folder/bin"
}

# Prints the folder of the default search model.
search_model() {
  local folder=$programs/search-model file
  for file in tokenizer.json onnx/model_quantized.onnx; do
    [ -f "$folder/$file" ] || {
      curl --fail --silent --show-error --location --retry 3 --create-dirs --output "$folder/$file.part" \
        "${HF_ENDPOINT:-https://huggingface.co}/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9/$file" &&
        mv "$folder/$file.part" "$folder/$file"
    } || return
  done
  echo "$folder"
}

# Prints the path of Caddy: the system's, conda-forge's or Debian's.
caddy_program() {
  if ! has caddy && [ ! -x "$programs/caddy/bin/caddy" ]; then
    if has micromamba; then conda_install caddy caddy; elif has brew; then brew install caddy >&2; else apt-get install --yes caddy >&2; fi
  fi
  command -v caddy || echo "$programs/caddy/bin/caddy"
}

# Prints the path of Gitea: the system's, or conda-forge's.
gitea_program() {
  if ! has gitea && [ ! -x "$programs/gitea/bin/gitea" ]; then
    if has brew; then brew install gitea >&2; else conda_install gitea gitea; fi || return
  fi
  command -v gitea || echo "$programs/gitea/bin/gitea"
}

# Prints the path of Chromium or Chrome: the system's, or Debian's.
chromium_program() {
  local name mac='/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'
  for name in chromium chromium-browser google-chrome "$mac"; do
    command -v "$name" && return
  done
  apt-get update >&2 && apt-get install --yes --no-install-recommends chromium >&2 && command -v chromium
}

# Prints the folder that has PostgreSQL's initdb and pg_ctl.
postgres_programs() {
  local initdb
  for attempt in before after; do
    for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb "$programs/postgres/bin/initdb"; do
      if [ -x "$initdb" ]; then
        dirname "$initdb"
        return
      fi
    done
    if [ $attempt = after ]; then
      break
    elif has micromamba; then
      conda_install postgres postgresql
    elif has apt-get && [ "$(id -u)" = 0 ]; then
      apt-get update >&2 && apt-get install --yes postgresql >&2
    fi
  done
  echo "install PostgreSQL's server, or micromamba, and run this again" >&2
  return 1
}

# Starts a PostgreSQL that ends with the script. Arguments go to the server.
start_postgres() {
  postgres=$(postgres_programs)
  data=$(mktemp -d /tmp/toolyard-postgres.XXXXXX)
  as_postgres() { (cd / && "$@"); }
  if [ "$(id -u)" = 0 ]; then
    # PostgreSQL refuses to run as root.
    chown nobody "$data"
    as_postgres() { (cd / && runuser -u nobody -- "$@"); }
  fi
  trap 'as_postgres "$postgres/pg_ctl" --silent -D "$data" -m immediate stop; rm -rf "$data"' EXIT
  port=$(free_port)
  as_postgres "$postgres/initdb" -D "$data" -U toolyard -A trust -E UTF8 --no-sync >/dev/null
  as_postgres "$postgres/pg_ctl" --silent -D "$data" -l "$data/log" -o "-h 127.0.0.1 -p $port -k /tmp $*" start
  export TOOLYARD_TEST_POSTGRES=postgres://toolyard@127.0.0.1:$port TOOLYARD_TEST_POSTGRES_PROGRAMS=$postgres
}
