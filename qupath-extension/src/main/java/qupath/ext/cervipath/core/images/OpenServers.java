package qupath.ext.cervipath.core.images;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import qupath.ext.cervipath.bridge.PixelSource;
import qupath.lib.images.servers.ImageServer;
import qupath.lib.images.servers.ImageServerBuilder.ServerBuilder;

/** Pixels of many images, of which only the last few used are open: each open one holds a cache of its own. */
public final class OpenServers implements AutoCloseable {

    private static final int MOST_OPEN = 16;
    /** Small images are slow to open for their size, so this many count as one slide. */
    private static final int SMALL_TO_A_SLIDE = 32;
    private static final long SMALL_PIXELS = 300_000;

    private static final class Open {
        ImageServer<BufferedImage> server;
        ServerPixels pixels;
        int readers;

        double weight() {
            return (long) server.getWidth() * server.getHeight() <= SMALL_PIXELS ? 1.0 / SMALL_TO_A_SLIDE : 1;
        }
    }

    private final Map<String, Open> leastRecentFirst = new LinkedHashMap<>(MOST_OPEN, 1, true);

    /** The name is different for each image. */
    public PixelSource pixelsOf(String name, ServerBuilder<BufferedImage> builder) {
        var first = take(name, builder);
        var description = first.pixels.describe();
        release(first);
        return new PixelSource() {
            @Override
            public Description describe() {
                return description;
            }

            @Override
            public byte[] read(int level, int x, int y, int width, int height) throws IOException {
                var open = take(name, builder);
                try {
                    return open.pixels.read(level, x, y, width, height);
                } finally {
                    release(open);
                }
            }
        };
    }

    @Override
    public synchronized void close() {
        leastRecentFirst.values().forEach(open -> ServerPixels.close(open.server));
        leastRecentFirst.clear();
    }

    private synchronized Open take(String name, ServerBuilder<BufferedImage> builder) {
        var open = leastRecentFirst.get(name);
        if (open == null) {
            open = new Open();
            open.server = ServerPixels.open(name, builder);
            leastRecentFirst.put(name, open);
            open.pixels = new ServerPixels(name, open.server, null);
        }
        open.readers++;
        return open;
    }

    private synchronized void release(Open open) {
        open.readers--;
        double weight = leastRecentFirst.values().stream().mapToDouble(Open::weight).sum();
        for (var each = leastRecentFirst.values().iterator(); weight > MOST_OPEN && each.hasNext(); ) {
            var oldest = each.next();
            if (oldest.readers == 0) {
                each.remove();
                weight -= oldest.weight();
                ServerPixels.close(oldest.server);
            }
        }
    }
}
