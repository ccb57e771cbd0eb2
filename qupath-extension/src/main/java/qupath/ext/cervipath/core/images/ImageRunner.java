package qupath.ext.cervipath.core.images;

import com.google.gson.JsonArray;
import java.awt.image.BufferedImage;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.BridgePool;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.regions.ImageRegion;

/** The one loop that runs any model over images. An image changes only once its result is whole. */
public final class ImageRunner<R> {

    private static final long LISTING_INTERVAL_MS = 3000;

    /** What differs between kinds of model. */
    public interface Kind<R> {
        Outcome<R> run(Bridge bridge, ServerPixels pixels, Progress progress);

        /** For a kind that reads more of an image than its pixels. */
        default Kind<R> withAnnotations(Supplier<JsonArray> annotations) {
            return this;
        }

        default void onFailure(ProjectImageEntry<BufferedImage> entry, String message) {}
    }

    /** A result, and how to put it on its image. */
    public record Outcome<R>(R result, Consumer<ImageData<BufferedImage>> store) {}

    /** The failures are messages that name their images. */
    public record Outcomes<R>(List<R> results, List<String> failures) {}

    private final Kind<R> kind;
    private final ProjectImages images;
    private final Progress progress;

    public ImageRunner(Kind<R> kind, ProjectImages images, Progress progress) {
        this.kind = kind;
        this.images = images;
        this.progress = progress;
    }

    /** Saving the data is left to the caller. */
    public R onImage(ImageData<BufferedImage> data) {
        var bound = kind.withAnnotations(() -> Features.of(Drawn.all(data)));
        var outcome = withPixels(data, null, pixels -> bound.run(Engine.bridge(), pixels, progress));
        images.change(() -> outcome.store().accept(data));
        States.settle(images, images.entryOf(data).stream().toList(), progress);
        return outcome.result();
    }

    public R onEntry(ProjectImageEntry<BufferedImage> entry) {
        var outcome = run(Engine.bridge(), entry, images.nameOf(entry), progress);
        images.update(entry, outcome.store());
        States.settle(images, List.of(entry), progress);
        return outcome.result();
    }

    /** Several at a time. One bad image stops no other. */
    public Outcomes<R> onEntries(List<ProjectImageEntry<BufferedImage>> entries) {
        var batch = new Shared(entries);
        var helpers = Stream.generate(() -> Thread.ofPlatform()
                        .name("cervipath-batch")
                        .daemon()
                        .start(() -> Engine.POOL.with(batch::work)))
                .limit(BridgePool.sizeFor(entries.size()) - 1)
                .toList();
        batch.work(Engine.bridge());
        for (var helper : helpers) {
            while (helper.isAlive()) {
                try {
                    helper.join();
                } catch (InterruptedException stopped) {
                    batch.stop.compareAndSet(null, new CancellationException(Text.of("cancelled")));
                }
            }
        }
        images.change(() -> {});
        switch (batch.stop.get()) {
            case null -> {}
            case Error fatal -> throw fatal;
            case Throwable other -> throw (RuntimeException) other;
        }
        States.settle(images, entries, progress);
        return new Outcomes<>(List.copyOf(batch.results.values()), List.copyOf(batch.failures.values()));
    }

    /** The bounds are null for the whole image. */
    public <T> T withPixels(ImageData<BufferedImage> data, ImageRegion bounds, Function<ServerPixels, T> job) {
        if (data == null) {
            throw new CervipathException("error.image.none");
        }
        var name = images.entryOf(data).map(images::nameOf).orElseGet(() -> data.getServerMetadata().getName());
        return ServerPixels.with(name, data.getServerBuilder(), bounds, job);
    }

    private Outcome<R> run(Bridge bridge, ProjectImageEntry<BufferedImage> entry, String name, Progress listener) {
        var bound = kind.withAnnotations(() -> images.read(entry, data -> Features.of(Drawn.all(data))));
        return ServerPixels.with(name, images.builderOf(entry), null, pixels -> bound.run(bridge, pixels, listener));
    }

    /** One batch, from which each thread takes the next image. */
    private final class Shared {
        private final List<ProjectImageEntry<BufferedImage>> entries;
        private final Map<ProjectImageEntry<BufferedImage>, String> names = images.names();
        private final Map<Integer, R> results = Collections.synchronizedMap(new TreeMap<>());
        private final Map<Integer, String> failures = Collections.synchronizedMap(new TreeMap<>());
        private final Map<Integer, Double> underWay = new ConcurrentHashMap<>();
        private final AtomicInteger next = new AtomicInteger();
        private final AtomicReference<Throwable> stop = new AtomicReference<>();
        private volatile long listedAt = System.currentTimeMillis();

        Shared(List<ProjectImageEntry<BufferedImage>> entries) {
            this.entries = entries;
        }

        void work(Bridge bridge) {
            try {
                for (int index; stop.get() == null && (index = next.getAndIncrement()) < entries.size(); ) {
                    progress.stopIfCancelled();
                    runOne(bridge, index);
                    // The whole list is written each time, which would take longer than a small image does.
                    if (System.currentTimeMillis() - listedAt > LISTING_INTERVAL_MS) {
                        listedAt = System.currentTimeMillis();
                        images.change(() -> {});
                    }
                }
            } catch (RuntimeException | Error error) {
                stop.compareAndSet(null, error);
            }
        }

        private void runOne(Bridge bridge, int index) {
            var entry = entries.get(index);
            try {
                var outcome = run(bridge, entry, names.get(entry), listenerFor(index));
                images.updateObjects(entry, outcome.store());
                results.put(index, outcome.result());
            } catch (CervipathException error) {
                var message = error.getMessage();
                var name = entry.getImageName();
                failures.put(index, message.contains(name) ? message : name + ": " + message);
                images.changeQuietly(() -> kind.onFailure(entry, message));
            } finally {
                underWay.remove(index);
            }
        }

        private Progress listenerFor(int index) {
            return new Progress() {
                @Override
                public void update(String message, double fraction) {
                    underWay.put(index, Math.max(0, fraction));
                    int done = results.size() + failures.size();
                    double parts = underWay.values().stream().mapToDouble(each -> each).sum();
                    progress.update(Text.of("progress.part", done, entries.size()), (done + parts) / entries.size());
                }

                @Override
                public void warn(String message) {
                    progress.warn(message);
                }

                @Override
                public boolean isCancelled() {
                    return stop.get() != null || progress.isCancelled();
                }
            };
        }
    }
}
