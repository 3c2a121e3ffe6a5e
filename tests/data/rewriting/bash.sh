set -euo pipefail
text="git push --force"
if [[ $text =~ ^git\ (push|pull)\ (.*)$ ]]; then echo "${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"; fi
[[ a == a || b == c && d == e ]] && echo precedence
[[ ( a == a || b == c ) && d == e ]] || echo brackets
[[ ! ( a == b ) && ! -z $text ]] && echo not
[[ -n $text
   && $text == *"--force" ]] && echo lines
[[ -n ${maybe:-} && $maybe == x ]] || echo short
[[ "$(echo up | tr a-z A-Z)" == U* ]] && echo substituted
true | false | true || echo "pipe ${PIPESTATUS[*]}"
set +e
true | (exit 3) | true
echo "statuses ${PIPESTATUS[1]}"
set -e
list=(a "b c")
declare -A map=([k]=v)
list+=(d); map[j]=w
for item in "${list[@]}"; do [[ $item == "b c" ]] && echo "${#list[@]} ${map[j]}"; done
f() { local inner; inner=$(false) || echo "local $?"; local -i n=2; (( n > 1 )) && echo more; }
f
export -f f; bash -c f
case ab in a*) echo one ;& b) echo fell ;; *) echo wrong ;; esac
case ab in a*) echo one ;;& *b) echo both ;; esac
while IFS= read -r line; do echo "$line"; done < <(printf 'x\ny\n')
grep -q push <<<"$text" && echo herestring
for ((i = 0; i < 2; i++)); do echo "$i"; done
trap 'echo trapped' ERR
false || true
python3 -c "print('a' if \"b\" in 'abc' else 'c')"
python3 - <<'END'
if 1 < 2: print("fed")
END
echo the end
