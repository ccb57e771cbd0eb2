package qupath.ext.cervipath.bridge;

import java.io.IOException;
import java.util.List;

/** An image that the bridge can ask for pixels. */
public interface PixelSource {

    record Level(int width, int height, double downsample) {}

    record Description(
            String name, List<Level> levels, double pixelWidthUm, double pixelHeightUm, boolean iccApplied) {}

    Description describe();

    /** Red, green and blue bytes, row by row, of a rectangle in that level's pixels. Called from many threads. */
    byte[] read(int level, int x, int y, int width, int height) throws IOException;
}
