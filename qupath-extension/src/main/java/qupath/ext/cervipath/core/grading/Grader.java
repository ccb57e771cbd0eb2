package qupath.ext.cervipath.core.grading;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.util.List;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ImageRunner;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.ServerPixels;
import qupath.ext.cervipath.core.images.Steps;
import qupath.ext.cervipath.core.results.Batch;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.teaching.Trainer;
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
        States.update(images, new Cases(images).list(), progress);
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
            ResultObjects.showSelection(data, run.objects(), bounds);
            Steps.gradeRegion(data, name, bounds);
        });
        return run.result();
    }

    private boolean isNewOrStale(ProjectImageEntry<BufferedImage> entry) {
        progress.stopIfCancelled();
        try {
            Scan.check(images, entry);
            var status = SlideStatus.of(entry);
            if (status.hasLostReview()) {
                progress.warn(Text.of("review.lost", entry.getImageName()));
            }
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
