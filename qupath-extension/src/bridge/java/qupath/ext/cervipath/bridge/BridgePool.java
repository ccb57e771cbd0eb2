package qupath.ext.cervipath.bridge;

import java.nio.file.Path;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Engines for a batch. Each takes one image at a time, since Python runs only one thread's own code at once. */
public final class BridgePool {

    private static final int MOST_ENGINES = 8;
    private static final long IDLE_SECONDS = 60;

    private final Supplier<Path> python;
    private final Deque<Bridge> idle = new ConcurrentLinkedDeque<>();
    private final AtomicLong uses = new AtomicLong();

    public BridgePool(Supplier<Path> python) {
        this.python = python;
    }

    /** For each GB that QuPath may use there is about one more on the machine. */
    public static int sizeFor(int images) {
        var runtime = Runtime.getRuntime();
        long most = Math.min(Math.min(MOST_ENGINES, runtime.availableProcessors()), runtime.maxMemory() >> 30);
        return (int) Math.max(1, Math.min(images, most));
    }

    /** The engine is kept for a minute, in case another batch follows. */
    public void with(Consumer<Bridge> work) {
        var bridge = Objects.requireNonNullElseGet(idle.poll(), () -> new Bridge(python));
        try {
            work.accept(bridge);
        } finally {
            idle.push(bridge);
            long use = uses.incrementAndGet();
            CompletableFuture.delayedExecutor(IDLE_SECONDS, TimeUnit.SECONDS).execute(() -> {
                if (uses.get() == use) {
                    closeIdle();
                }
            });
        }
    }

    private void closeIdle() {
        for (Bridge each; (each = idle.poll()) != null; ) {
            each.close();
        }
    }
}
