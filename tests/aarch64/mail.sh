# Lets the host and the guest run commands on each other, through the folder $MAIL, which both have.

# ask SIDE COMMAND...: runs the command there, in the same folder, and ends as it did.
ask() {
    local call
    call=$(mktemp -d "$MAIL/$1.XXXXXX")
    { printf 'cd %q && ' "$PWD" && printf '%q ' "${@:2}"; } >"$call/draft"
    mv "$call/draft" "$call/asked"
    until [[ -s $call/status ]]; do
        [[ ! -e $MAIL/closed ]] || { echo "the guest has stopped" >&2 && exit 125; }
        sleep 0.2
    done
    cat "$call/stdout"
    cat "$call/stderr" >&2
    return "$(<"$call/status")"
}

# serve SIDE: runs what is asked of that side, one command at a time.
serve() {
    local asked call status
    until [[ -e $MAIL/closed ]]; do
        for asked in "$MAIL/$1".*/asked; do
            [[ -e $asked ]] || continue
            call=${asked%/*} status=0
            (source "$asked") </dev/null >"$call/stdout" 2>"$call/stderr" || status=$?
            rm "$asked"
            echo $status >"$call/status"
        done
        sleep 0.2
    done
}
