package qupath.ext.cervipath.core.images;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.slf4j.LoggerFactory;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.PixelSource;
import qupath.lib.images.servers.ImageServer;
import qupath.lib.images.servers.ImageServerBuilder.ServerBuilder;
import qupath.lib.images.servers.TileRequest;
import qupath.lib.io.GsonTools;
import qupath.lib.regions.ImageRegion;
import qupath.lib.regions.RegionRequest;

/** An image's stored pixels, as QuPath reads them, or those of a rectangle within it. */
public final class ServerPixels implements PixelSource {

    private final ImageServer<BufferedImage> server;
    private final ImageRegion bounds;
    private Description description;

    /** The bounds are null for the whole image. */
    public ServerPixels(String name, ImageServer<BufferedImage> server, ImageRegion bounds) {
        var calibration = server.getPixelCalibration();
        if (!server.isRGB()) {
            throw new CervipathException("error.image.rgb", name);
        }
        if (server.nZSlices() > 1 || server.nTimepoints() > 1) {
            throw new CervipathException("error.image.planes", name);
        }
        if (!calibration.hasPixelSizeMicrons()) {
            throw new CervipathException("error.image.size", name);
        }
        this.server = server;
        this.bounds =
                bounds == null ? ImageRegion.createInstance(0, 0, server.getWidth(), server.getHeight(), 0, 0) : bounds;
        var levels =
                IntStream.range(0, server.nResolutions()).mapToObj(this::level).toList();
        description = new Description(
                name,
                levels,
                calibration.getPixelWidthMicrons(),
                calibration.getPixelHeightMicrons(),
                appliesIcc(server));
    }

    /** A server of the caller's own, which outlives the viewer's if the user closes the image. */
    static ImageServer<BufferedImage> open(String name, ServerBuilder<BufferedImage> builder) {
        try {
            return Objects.requireNonNull(builder.build());
        } catch (Exception error) {
            throw new CervipathException("error.image.open", name, error.getMessage());
        }
    }

    static <T> T with(
            String name, ServerBuilder<BufferedImage> builder, ImageRegion bounds, Function<ServerPixels, T> job) {
        var server = open(name, builder);
        try {
            return job.apply(new ServerPixels(name, server, bounds));
        } finally {
            close(server);
        }
    }

    static void close(AutoCloseable image) {
        try {
            image.close();
        } catch (Exception error) {
            LoggerFactory.getLogger(ServerPixels.class).warn("Cannot close {}", image, error);
        }
    }

    /** QuPath lays an overlay out as if pixels were square. */
    public ServerPixels withSquarePixels() {
        double size = server.getMetadata().getAveragedPixelSize();
        description = new Description(description.name(), description.levels(), size, size, description.iccApplied());
        return this;
    }

    private static boolean appliesIcc(ImageServer<BufferedImage> server) {
        // The argument is there at any depth of rotated or cropped servers.
        return GsonTools.getInstance().toJson(server.getBuilder()).contains("\"--icc-profile\"");
    }

    private Level level(int index) {
        var whole = server.getMetadata().getLevel(index);
        double downsample = whole.getDownsample();
        int right = bounds.getMaxX() == server.getWidth() ? whole.getWidth() : (int) (bounds.getMaxX() / downsample);
        int bottom = bounds.getMaxY() == server.getHeight() ? whole.getHeight() : (int) (bounds.getMaxY() / downsample);
        return new Level(
                Math.max(1, right - (int) (bounds.getX() / downsample)),
                Math.max(1, bottom - (int) (bounds.getY() / downsample)),
                Math.max(1, downsample));
    }

    @Override
    public Description describe() {
        return description;
    }

    /** Tile by tile, because QuPath would resample any other region. */
    @Override
    public byte[] read(int level, int x, int y, int width, int height) throws IOException {
        double downsample = server.getDownsampleForResolution(level);
        var wanted = new Rectangle(
                x + (int) (bounds.getX() / downsample), y + (int) (bounds.getY() / downsample), width, height);
        var around = RegionRequest.createInstance(
                server.getPath(),
                downsample,
                (int) (wanted.x * downsample),
                (int) (wanted.y * downsample),
                (int) Math.ceil((width + 1) * downsample),
                (int) Math.ceil((height + 1) * downsample));
        var rgb = new byte[3 * width * height];
        for (var tile : server.getTileRequestManager().getTileRequests(around)) {
            var shared = wanted.intersection(
                    new Rectangle(tile.getTileX(), tile.getTileY(), tile.getTileWidth(), tile.getTileHeight()));
            if (!shared.isEmpty()) {
                copy(tile, shared, wanted, rgb);
            }
        }
        return rgb;
    }

    private void copy(TileRequest tile, Rectangle shared, Rectangle wanted, byte[] rgb) throws IOException {
        var cached = server.getCachedTile(tile);
        var image = cached != null ? cached : server.readRegion(tile.getRegionRequest());
        boolean isPacked =
                image.getType() == BufferedImage.TYPE_INT_RGB || image.getType() == BufferedImage.TYPE_INT_ARGB;
        // Rounding can leave a resampled tile a pixel short, and then its edge repeats.
        int left = Math.min(shared.x - tile.getTileX(), image.getWidth() - 1);
        int stored = Math.min(shared.width, image.getWidth() - left);
        var row = new int[shared.width];
        for (int y = shared.y; y < shared.y + shared.height; y++) {
            int top = Math.min(y - tile.getTileY(), image.getHeight() - 1);
            if (isPacked) {
                image.getRaster().getDataElements(left, top, stored, 1, row);
            } else {
                image.getRGB(left, top, stored, 1, row, 0, stored);
            }
            Arrays.fill(row, stored, row.length, row[stored - 1]);
            int at = 3 * ((y - wanted.y) * wanted.width + shared.x - wanted.x);
            for (int pixel : row) {
                rgb[at++] = (byte) (pixel >> 16);
                rgb[at++] = (byte) (pixel >> 8);
                rgb[at++] = (byte) pixel;
            }
        }
    }
}
