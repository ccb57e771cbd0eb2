package qupath.ext.cervipath.core.grading;

import com.google.gson.JsonArray;
import java.awt.image.BufferedImage;
import java.util.List;
import java.util.function.Supplier;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.images.ImageRunner;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.ServerPixels;
import qupath.ext.cervipath.core.images.Steps;
import qupath.ext.cervipath.core.results.Batch;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** Measuring with the built-in anatomy model, which grades only the lesions that the user has outlined. */
public final class Measurer {

    private final ProjectImages images;
    private final Progress progress;
    private final ImageRunner<Result> runner;

    public Measurer(ProjectImages images, Progress progress) {
        this.images = images;
        this.progress = progress;
        runner = new ImageRunner<>(new Measuring(JsonArray::new), images, progress);
    }

    /** Saving the data is left to the caller. */
    public Result measure(ImageData<BufferedImage> data) {
        return runner.onImage(data);
    }

    public Result measure(ProjectImageEntry<BufferedImage> entry) {
        return runner.onEntry(entry);
    }

    /** Those that were graded by another method are left as they are. One bad image stops no other. */
    public Batch measure(List<ProjectImageEntry<BufferedImage>> entries) {
        var wanted = entries.stream().filter(entry -> !SlideFolder.of(entry).isGradedOtherwise()).toList();
        if (wanted.size() < entries.size()) {
            progress.warn(Text.counted("measure.skipped", entries.size() - wanted.size()));
        }
        var outcomes = runner.onEntries(wanted);
        return new Batch(outcomes.results(), outcomes.failures());
    }

    private final class Measuring implements ImageRunner.Kind<Result> {

        private final Supplier<JsonArray> annotations;

        Measuring(Supplier<JsonArray> annotations) {
            this.annotations = annotations;
        }

        @Override
        public ImageRunner.Kind<Result> withAnnotations(Supplier<JsonArray> given) {
            return new Measuring(given);
        }

        @Override
        public ImageRunner.Outcome<Result> run(Bridge bridge, ServerPixels pixels, Progress listener) {
            var run = Run.of(bridge.measure(pixels, annotations.get(), listener), pixels.describe().name());
            return new ImageRunner.Outcome<>(run.result(), data -> {
                var graded = images.entryOf(data).map(SlideFolder::of).filter(SlideFolder::isGradedOtherwise);
                run.store(images, data);
                Steps.measure(data);
                graded.ifPresent(folder -> listener.warn(Text.of("measure.replaced", run.result().slide(), folder.path())));
            });
        }

        @Override
        public void onFailure(ProjectImageEntry<BufferedImage> entry, String message) {
            SlideStatus.setError(entry, message);
        }
    }
}
