package dev.firepit.egress.gateway;

/** Runs a step again once it returns, rather than inside itself: a read or a flush may call back at once. */
final class Trampoline implements Runnable {
    private final Runnable step;
    private boolean running;
    private boolean wanted;

    Trampoline(Runnable step) {
        this.step = step;
    }

    @Override
    public void run() {
        wanted = true;
        if (running) {
            return;
        }
        running = true;
        try {
            while (wanted) {
                wanted = false;
                step.run();
            }
        } finally {
            running = false;
        }
    }
}
