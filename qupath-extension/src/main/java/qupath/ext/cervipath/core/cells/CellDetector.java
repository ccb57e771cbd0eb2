package qupath.ext.cervipath.core.cells;

import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.List;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.images.ImageRunner;
import qupath.ext.cervipath.core.images.OnnxModels;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.ServerPixels;
import qupath.ext.cervipath.core.images.Steps;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** Finding the cells of Pap smears with one detector. */
public final class CellDetector {

    private final Path model;
    private final ProjectImages images;
    private final ImageRunner<CellResult> runner;

    public CellDetector(ProjectImages images, String file, Progress progress) {
        model = OnnxModels.find("cells", file);
        this.images = images;
        runner = new ImageRunner<>(this::run, images, progress);
    }

    private ImageRunner.Outcome<CellResult> run(Bridge bridge, ServerPixels pixels, Progress progress) {
        var files = bridge.detectCells(model, pixels, progress);
        var result = Json.read(files.get("cells.json"), CellResult.class);
        var objects = OnnxModels.objects(files.get("cells.geojson"), pixels);
        return new ImageRunner.Outcome<>(result, data -> {
            result.store(data);
            Steps.detectCells(data, model);
            OnnxModels.replace(data, PapCells.all(data), PapCells.apartFromUsers(objects, data));
        });
    }

    /** Puts the cells on the image, as classified detections. Saving it is left to the caller. */
    public CellResult detect(ImageData<BufferedImage> data) {
        return runner.onImage(data);
    }

    /** Searches a project's image and saves it. */
    public CellResult detect(ProjectImageEntry<BufferedImage> entry) {
        return runner.onEntry(entry);
    }

    /** Searches and saves every image. One that fails stops no other, and is reported at the end. */
    public List<CellResult> detectProject() {
        return OnnxModels.checked("cells", runner.onEntries(images.entries()));
    }
}
