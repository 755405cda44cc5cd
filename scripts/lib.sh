# shellcheck shell=bash
#
# Builds the extension and runs it on a throwaway server.  Everything happens
# in one temporary folder, which goes when the calling script ends.
#
#   PG_CONFIG          the PostgreSQL to use; by default the system's newest
#   MAKE_OPTS          more arguments for make
#   SNOWFLAKE_INSTALL  if set, install into that PostgreSQL for real, as builds
#                      other than Debian's need before version 18
#   SNOWFLAKE_SANITIZE if set, build with ASan and UBSan; not for the TAP tests
#   SNOWFLAKE_CONF     more lines for postgresql.conf; not for the TAP tests
#   SNOWFLAKE_APPEND   a file to append to the script of snowflake_adopt; not with
#                      SNOWFLAKE_INSTALL

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
extension_version=$(sed -n "s/^default_version = '\(.*\)'/\1/p" "$root/snowflake.control")

say() {
    printf '== %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The server refuses to run as root.
unprivileged() {
    if ((EUID == 0)); then
        setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME="$work" "$@"
    else
        "$@"
    fi
}

update_package_lists() {
    [[ -z ${package_lists_updated-} ]] || return 0
    as_root apt-get update -qq ||
        say "could not update all package lists; going on with those at hand"
    package_lists_updated=yes
}

install_packages() {
    local package missing=()

    # Elsewhere, the user sees to them.
    command -v apt-get >/dev/null || return 0

    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "${package%=*}" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "installing missing packages: ${missing[*]}"
    update_package_lists
    # Otherwise apt would upgrade, and so restart, a server along with its headers.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o APT::Get::Upgrade-By-Source-Package=false "${missing[@]}" >/dev/null ||
        die "could not install them; have an administrator run: apt-get install ${missing[*]}"
}

# Installs into the work folder.  Debian's node packages would replace a node
# that came from elsewhere.
install_node_package() {
    command -v npm >/dev/null || install_packages npm
    npm install --prefix "$work" --ignore-scripts --no-audit --no-fund --loglevel=error "$1" >/dev/null ||
        die "could not install $1 with npm"
}

# Prints the newest major version that is installed, or nothing.
installed_version() {
    { compgen -G '/usr/lib/postgresql/*/bin/postgres' || true; } | cut -d/ -f5 | sort -n | tail -n 1
}

# Prints "=VERSION" for an installed package, to ask apt for another of the same version.
same_version_as() {
    dpkg-query -W -f '=${Version}' "$1" 2>/dev/null || true
}

# Sets PG_CONFIG, installing the system's PostgreSQL unless the caller chose one.
find_postgres() {
    local version

    if [[ -z ${PG_CONFIG-} ]]; then
        command -v apt-get >/dev/null || die "this is not Debian or Ubuntu, so set PG_CONFIG"
        version=$(installed_version)
        if [[ -z $version ]]; then
            say "PostgreSQL is missing; looking it up"
            update_package_lists
            version=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9][0-9]*\)$/\1/p')
        fi
        install_packages gcc libc6-dev make "postgresql-$version"

        # A library that is built with newer headers may not load into this server.
        install_packages "postgresql-server-dev-$version$(same_version_as "postgresql-$version")"
        PG_CONFIG=/usr/lib/postgresql/$version/bin/pg_config
    fi
    PG_CONFIG=$(command -v "$PG_CONFIG") || die "PG_CONFIG names no program"
    PATH=$("$PG_CONFIG" --bindir):$PATH
}

clean_up() {
    local pid_file

    trap '' INT TERM HUP
    while read -r pid_file; do
        unprivileged pg_ctl stop -s -m immediate -D "${pid_file%/*}" 2>/dev/null || true
    done < <(find "$work" -name postmaster.pid)
    rm -rf "$work"
}

make_work_folder() {
    # Not in TMPDIR, which may be closed to "nobody" or too long for a socket.
    work=$(mktemp -d /tmp/snowflake.XXXXXX)
    trap clean_up EXIT
    trap 'exit 130' INT TERM HUP
    cd "$work"
}

# Runs make in the copy of the tree, by way of the command that comes first.
run_make() {
    local options

    read -ra options <<<"${MAKE_OPTS-}"
    [[ -z ${SNOWFLAKE_SANITIZE-} ]] ||
        options+=("COPT=-fsanitize=address,undefined -fno-sanitize-recover=all")
    "${@:1:1}" make -s -C "$work/tree" PG_CONFIG="$PG_CONFIG" "${options[@]}" "${@:2}"
}

# Writes the settings with which a server finds the extension under a DESTDIR.
use_staged_files() {
    local stage=$1 version

    version=$("$PG_CONFIG" --version | grep -oE '[0-9]+' | sed -n 1p)
    {
        echo "dynamic_library_path = '$stage$("$PG_CONFIG" --pkglibdir):\$libdir'"
        if ((version >= 18)); then
            echo "extension_control_path = '$stage$("$PG_CONFIG" --sharedir):\$system'"
        else
            echo "extension_destdir = '$stage'"
        fi
    } >"$work/extension.conf"
}

# Builds a copy of the tree, since the server's user may be unable to read the
# original.
build_extension() {
    say "building for $("$PG_CONFIG" --version)"

    unset MAKEFLAGS MAKELEVEL
    mkdir "$work/tree"
    tar -C "$root" -c --exclude=.git --exclude=tmp_check --exclude='*.o' --exclude='*.so' \
        --exclude="snowflake--$extension_version.sql" --exclude="snowflake_adopt--$extension_version.sql" . |
        tar -C "$work/tree" -x --no-same-owner

    # The tests of updates build earlier releases from the history.  A plain copy of
    # a worktree's objects could fail while another worktree commits, so fetch them.
    [[ ! -e $root/.git ]] || git clone -q --bare --no-local --single-branch "$root" "$work/tree/.git"

    if [[ -n ${SNOWFLAKE_INSTALL-} ]]; then
        run_make env -j "$(nproc)" install
        touch "$work/extension.conf"
    else
        run_make env -j "$(nproc)" install DESTDIR="$work/stage"
        use_staged_files "$work/stage"
        [[ -z ${SNOWFLAKE_APPEND-} ]] || cat "$SNOWFLAKE_APPEND" \
            >>"$work/stage$("$PG_CONFIG" --sharedir)/extension/snowflake_adopt--$extension_version.sql"
    fi
}

# Starts a server with these lines of configuration, and points libpq at it and
# at nothing else.  It listens only on a socket in the private work folder.
start_server() {
    local name environment=()

    if [[ -n ${SNOWFLAKE_SANITIZE-} ]]; then
        # An empty library starts ASan early; started by another's constructor, it hangs.
        gcc -shared -fsanitize=address -Wl,-z,initfirst -x c /dev/null -o "$work/asan.so"
        environment=("LD_PRELOAD=$(gcc -print-file-name=libasan.so) $work/asan.so" ASAN_OPTIONS=detect_leaks=0)
    fi

    for name in $(compgen -e PG); do
        [[ $name == PG_* ]] || unset "$name"
    done
    export PGHOST=$work PGPORT=5432 PGUSER=postgres PGDATABASE=postgres LC_ALL=C

    ((EUID != 0)) || chown -R nobody "$work"
    unprivileged initdb -D "$work/data" -U postgres -A trust -E UTF8 -N >/dev/null
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$work'" \
        "include '$work/extension.conf'" "$@" "${SNOWFLAKE_CONF-}" >>"$work/data/postgresql.conf"

    unprivileged env "${environment[@]}" pg_ctl start -s -D "$work/data" -l "$work/server.log" || {
        cat "$work/server.log" >&2
        die "the server did not start; if it lacks extension_destdir, set SNOWFLAKE_INSTALL=yes"
    }
}
