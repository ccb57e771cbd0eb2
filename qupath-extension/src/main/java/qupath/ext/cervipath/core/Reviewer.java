package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.function.Function;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.lib.objects.PathObjects;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.projects.ProjectImageEntry;

/** What a pathologist does with results. Each act is on disk at once, whether or not the image is saved. */
public final class Reviewer {

    private final ProjectImages images;
    private final String name;

    public Reviewer(ProjectImages images, String name) {
        if (name == null || name.isBlank()) {
            throw new CervipathException("error.review.name");
        }
        this.images = images;
        this.name = name.strip();
    }

    /** Confirms or overrides the automatic grade. Earlier decisions are kept. */
    public void decide(ProjectImageEntry<BufferedImage> entry, String grade, String comment) {
        var folder = SlideFolder.of(entry);
        var result = folder.result()
                .orElseThrow(() -> new CervipathException("error.review.ungraded", entry.getImageName()));
        var decision = new Review.Decision(Grade.named(grade).toString(), result.grade(), name, now(), comment.strip());
        images.change(() -> {
            folder.write(folder.review().with(decision));
            SlideStatus.publish(images.project(), entry);
        });
    }

    /** The grade stays as it is: that is for {@link #decide}. */
    public void dismiss(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        var dismissal = new Review.Dismissal(
                finding.grade().toString(),
                finding.reason(),
                finding.xUm(),
                finding.yUm(),
                finding.lengthUm(),
                name,
                now());
        revise(entry, review -> review.with(dismissal));
    }

    public void restore(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        revise(entry, review -> review.restoring(finding));
    }

    /** Copies the finding's outline into an ordinary annotation, which the next training learns from. */
    public void teach(ProjectImageEntry<BufferedImage> entry, Finding finding, PathClass tissue) {
        images.update(entry, data -> data.getHierarchy()
                .addObject(PathObjects.createAnnotationObject(finding.object().getROI(), tissue)));
    }

    private void revise(ProjectImageEntry<BufferedImage> entry, Function<Review, Review> revision) {
        var folder = SlideFolder.of(entry);
        images.update(entry, data -> {
            var review = revision.apply(folder.review());
            folder.write(review);
            ResultObjects.showDismissals(data, review);
        });
    }

    private static String now() {
        return OffsetDateTime.now().truncatedTo(ChronoUnit.SECONDS).format(DateTimeFormatter.ISO_OFFSET_DATE_TIME);
    }
}
