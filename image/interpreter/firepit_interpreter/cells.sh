# shellcheck shell=bash
# The start-up file of the bash that runs cells; piped.py has the protocol. It is interactive, because only then does
# an interrupt end the command and not the shell.
set +o history +o histexpand
unset HISTFILE
PS1=''

# An interrupt skips the rest of the cell's line, and leads straight to the prompt.
__firepit_begin() {
    __firepit_running=1
    PROMPT_COMMAND='{ __firepit_end; } 2>/dev/null'
    echo '{"type": "status", "execution_state": "busy"}' >&0
}

__firepit_end() {
    local status=$?
    PS1=''
    [[ ${__firepit_running-} ]] || return 0
    __firepit_running=''
    if ((status)); then
        echo '{"type": "error", "ename": "ExitStatus", "evalue": "'$status'", "traceback": []}' >&0
    fi
    echo '{"type": "status", "execution_state": "idle"}' >&0
}
