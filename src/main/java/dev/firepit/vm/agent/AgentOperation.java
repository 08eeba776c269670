package dev.firepit.vm.agent;

/**
 * The operations of the agent's protocol. The numbers match {@code protocol.h}, and must never change, because
 * snapshots contain older agents.
 */
enum AgentOperation {
    PING(1),
    RESET(2),
    SYNC(3),
    FREEZE(4),
    THAW(5),
    STATS(6),
    SET_CLOCK(7),
    CONNECT(9),
    GROW_DISK(10),
    START_SYSTEMD(11),
    SET_VOLUMES(12),
    START(16),
    ATTACH(17),
    PROCESSES(18),
    SIGNAL(19),
    STDIN(20),
    RESIZE(21),
    INPUT(22),
    DETACH(23),
    ACKNOWLEDGE(24),
    REWIND(25),
    STAT(32),
    READ(33),
    WALK(34),
    WRITE(35),
    WRITE_MORE(36),
    MKDIR(37),
    MOVE(38),
    REMOVE(39),
    LINK(40),
    SET_ATTRIBUTES(41),
    WATCH(42),
    ATTACH_DISK(64),
    MOUNT(65),
    UNMOUNT_ALL(66),
    COPY(67),
    MOUNT_PAIR(96),
    LIST_PAIR(97),
    COMPARE_PAIR(98),
    READ_SIDE(99),
    ENTER_DISK(100);

    private final int code;

    AgentOperation(int code) {
        this.code = code;
    }

    int code() {
        return code;
    }
}
