package qupath.ext.cervipath.core;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.util.List;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.regions.ImageRegion;

/** Grading with one classifier. Nothing in the project changes until a slide's result is whole. */
public final class Grader {

    private final ProjectImages images;
    private final String name;
    private final Classifier classifier;
    private final Progress progress;
    private final ImageRunner<Result> runner;

    public Grader(ProjectImages images, String name, Progress progress) {
        this.images = images;
        this.name = name;
        this.progress = progress;
        runner = new ImageRunner<>(new Grading(), images, progress);
        classifier = new Trainer(images, progress).open(name);
        if (classifier.facts().cannotGrade() != null) {
            throw new CervipathException("verbatim", classifier.facts().cannotGrade());
        }
    }

    /** Saving the data is left to the caller. */
    public Result grade(ImageData<BufferedImage> data) {
        return runner.onImage(data);
    }

    public Result grade(ProjectImageEntry<BufferedImage> entry) {
        return runner.onEntry(entry);
    }

    /** One bad image stops no other. */
    public Batch grade(List<ProjectImageEntry<BufferedImage>> entries) {
        var outcomes = runner.onEntries(entries);
        return new Batch(outcomes.results(), outcomes.failures());
    }

    /** Those with no current grade, and those that another model graded and nobody has begun to review. */
    public Batch gradeNewOrStale() {
        progress.update(Text.of("progress.stale"), -1);
        return grade(images.entries().stream().filter(this::isNewOrStale).toList());
    }

    /** A part says nothing of the rest, so the image's own grade stays as it is. */
    public Result gradeRegion(ImageData<BufferedImage> data, Rectangle region) {
        var metadata = data.getServerMetadata();
        var inside = region.intersection(new Rectangle(metadata.getWidth(), metadata.getHeight()));
        if (inside.isEmpty()) {
            throw new CervipathException("error.region.outside", metadata.getWidth(), metadata.getHeight());
        }
        var bounds = ImageRegion.createInstance(inside.x, inside.y, inside.width, inside.height, 0, 0);
        var run = runner.withPixels(data, bounds, pixels -> run(Engine.bridge(), pixels, progress));
        images.change(() -> {
            var review = images.entryOf(data)
                    .map(entry -> SlideFolder.of(entry).review())
                    .orElse(Review.NONE);
            ResultObjects.showSelection(data, run.objects(), bounds, review);
            Steps.gradeRegion(data, name, bounds);
        });
        return run.result();
    }

    private boolean isNewOrStale(ProjectImageEntry<BufferedImage> entry) {
        progress.stopIfCancelled();
        try {
            Scan.check(images, entry);
            var status = SlideStatus.of(entry);
            var result = SlideFolder.of(entry).result();
            return result.filter(Result::isGraded).isEmpty()
                    || status.error() != null
                    || !status.isBegun()
                            && result.get().isByModel()
                            && !classifier.facts().sha256().equals(result.get().provenance().classifierSha256());
        } catch (CervipathException damaged) {
            return true;
        }
    }

    private Run run(Bridge bridge, ServerPixels pixels, Progress listener) {
        return Run.of(bridge.grade(classifier, pixels, listener), pixels.describe().name());
    }

    private final class Grading implements ImageRunner.Kind<Result> {
        @Override
        public ImageRunner.Outcome<Result> run(Bridge bridge, ServerPixels pixels, Progress listener) {
            var run = Grader.this.run(bridge, pixels, listener);
            return new ImageRunner.Outcome<>(run.result(), data -> {
                run.store(images, data);
                Steps.grade(data, name);
            });
        }

        @Override
        public void onFailure(ProjectImageEntry<BufferedImage> entry, String message) {
            SlideStatus.setError(entry, message);
        }
    }
}
