# Statuses, quoting and here-documents that a rewriter could disturb.
set -eu
false || echo "status $?"
if false; then :; else echo "else $?"; fi
false || { rc=$?; echo "kept $rc"; }
x=$(echo a; exit 3) || echo "assigned $x $?"
check() { [ "$1" = yes ]; }
check no && echo wrong
! check no && echo negated
! echo a | grep -q b && echo "negated pipe"
echo one 2>/dev/null | grep -q one && echo two >&1 || echo wrong
[ "$(echo "a  b")" = "a  b" ] && echo spaces
[ -z "${unset_name:-}" ] && echo "${other:=default} $other"
n=0
while [ $((n += 1)) -lt 3 ]; do echo "turn $n"; done
for word in $(printf '%s\n' a b) "c d"; do
  case $word in
    a) echo first ;;
    (b | "c d") echo "$word" # a comment
      ;;
    *) echo wrong ;;
  esac
done
case $(echo z) in y) echo wrong ;; esac
echo "after a case $?"
case x in x) false ;; esac || echo "case status $?"
if cat <<END | grep -q inside
inside $n
END
then echo here; fi
text=$(cat <<'END'
it's $raw
END
)
echo "$text"
printf 'a\nb\n' | while read -r line; do echo "line $line"; done
set -- "p q" r
count() { echo "$#"; return 4; }
count "$@" || echo "returned $?"
(exit 5) || echo "subshell $?"
[ a = b ] ||
  echo "next line"
echo `echo ticks`
sh -c 'if [ "$1" = k ]; then echo inner; fi' sh k
false && :
if [ $? -ne 0 ]; then echo "asked: yes"; fi
echo the end
check no
echo "set -e should have stopped this"
