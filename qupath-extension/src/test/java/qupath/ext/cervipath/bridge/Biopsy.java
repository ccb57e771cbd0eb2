package qupath.ext.cervipath.bridge;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A synthetic HSIL biopsy with annotations, made by the Python under test. */
record Biopsy(byte[] rgb, int width, int height, JsonArray annotations) implements PixelSource {

    private static final String SCRIPT = String.join(
            "\n",
            "import sys, pathlib, cervipath",
            "from cervipath.phantom.biopsy import make_biopsy",
            "biopsy, folder = make_biopsy(cervipath.Grade.HSIL, 3, length_um=1200), pathlib.Path(sys.argv[1])",
            "biopsy.save(folder / 'biopsy.tif', 1.0, annotated=True)",
            "rgb = biopsy.render(1.0)",
            "rgb.tofile(folder / 'rgb')",
            "(folder / 'width').write_text(str(rgb.shape[1]))");

    static Path python() {
        var given = System.getProperty("python");
        return new File(given).isFile()
                ? Python.at(given)
                : Python.program(given).orElseThrow();
    }

    static Biopsy make(Path folder) {
        Command.run("biopsy", List.of(python().toString(), "-c", SCRIPT, folder.toString()), Map.of(), Progress.NONE);
        var rgb = Disk.read(folder.resolve("rgb"));
        int width = Json.read(folder.resolve("width"), Integer.class);
        var features =
                Json.read(folder.resolve("biopsy.geojson"), JsonObject.class).getAsJsonArray("features");
        return new Biopsy(rgb, width, rgb.length / 3 / width, features);
    }

    /** The same image, which does something before each read. */
    PixelSource onRead(Runnable action) {
        return new PixelSource() {
            @Override
            public Description describe() {
                return Biopsy.this.describe();
            }

            @Override
            public byte[] read(int level, int x, int y, int across, int down) {
                action.run();
                return Biopsy.this.read(level, x, y, across, down);
            }
        };
    }

    @Override
    public Description describe() {
        return new Description("côlon & 50%.tif", List.of(new Level(width, height, 1)), 1, 1, false);
    }

    @Override
    public byte[] read(int level, int x, int y, int across, int down) {
        var region = new byte[3 * across * down];
        for (int row = 0; row < down; row++) {
            System.arraycopy(rgb, 3 * ((y + row) * width + x), region, 3 * row * across, 3 * across);
        }
        return region;
    }
}
