# shellcheck shell=sh
# What a rewritten shell script calls. It is POSIX, so that a script runs under its own shell, and each function
# returns the status that it was called with. `trace/log.rs` describes the records.

# POINT UNSET PATTERN SUBJECT: a statement begins.
_mf_at() {
  set -- "$?" "$@"
  command printf 'at\000%s\000%s\000%.4096s\000%.4096s\000\036' "$2" "${3-}" "${4-}" "${5-}" >>"$MUSTFIRE_TRACE/log"
  return "$1"
}

# POINT VALUE: it has given this value.
_mf_gave() {
  set -- "$?" "$@"
  command printf 'gave\000%s\000%s\000%.4096s\000\036' "$2" "$1" "$3" >>"$MUSTFIRE_TRACE/log"
  return "$1"
}

# POINT VALUE: the same, for a substitution that is an operand.
_mf_out() {
  _mf_gave "$@" && :
  command printf %s "$2"
}

# POINT UNSET PATTERN SUBJECT: a test begins.
_mf_test() {
  _mf_at "$@" && :
  set -- "$?" "$@"
  case ${MUSTFIRE_FLIPS-} in
    *"<$2:$4>"*) eval "_mf_flips_$2=1" ;;
    *) eval "_mf_flips_$2=0" ;;
  esac
  return "$1"
}

# POINT: it has ended.
_mf_end() {
  set -- "$?" "$1"
  eval "set -- \$1 \$2 \$_mf_flips_$2"
  set -- "$(($3 ? $1 == 0 : $1))" "$2"
  command printf 'end\000%s\000%s\000\036' "$2" "$1" >>"$MUSTFIRE_TRACE/log"
  return "$1"
}

# A script may export a function of its own, which then calls these.
if [ -n "${BASH_VERSION-}" ]; then
  # shellcheck disable=SC3045
  export -f _mf_at _mf_gave _mf_out _mf_test _mf_end
fi
