package qupath.ext.cervipath.core.review;

import java.awt.image.BufferedImage;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** What a run made of a slide, as a review keeps it. */
public record Automatic(
        String grade, Double score, Double probability, String method, String model, String modelSha256, double pixelSizeUm) {
    /** Null unless the slide has a current result. */
    public static Automatic of(ProjectImageEntry<BufferedImage> entry) {
        return SlideFolder.of(entry)
                .soundResult()
                .filter(result -> SlideStatus.of(entry).error() == null)
                .map(result -> new Automatic(
                        result.grade(),
                        result.score(),
                        result.probability(),
                        result.provenance().method(),
                        result.provenance().classifierName(),
                        result.provenance().classifierSha256(),
                        result.image().pixelWidthUm()))
                .orElse(null);
    }
}
