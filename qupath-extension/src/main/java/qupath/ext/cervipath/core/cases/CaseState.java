package qupath.ext.cervipath.core.cases;

import java.awt.image.BufferedImage;
import java.util.List;
import qupath.lib.projects.ProjectImageEntry;

/** The engine's answer for one case, on its way into the metadata of the case's entries. */
record CaseState(
        String name,
        String state,
        String diagnosis,
        String grade,
        int urgency,
        boolean isHeld,
        boolean isAmended,
        List<String> reviewAgain,
        List<Slide> slides) {
    record Slide(
            String grade,
            int urgency,
            String diagnosis,
            String reviewedGrade,
            String caseDiagnosis,
            String gradeAtReview,
            String reviewer,
            String reviewedAt,
            String comment,
            String reviewAgain,
            boolean isBegun,
            String lastLesson) {}

    /** For a case with a log that cannot even be sent. */
    static CaseState unreadable(String name, String why) {
        return new CaseState(name, CaseStatus.State.IN_REVIEW.toString(), null, null, 1, false, false, List.of(why), List.of());
    }

    void publish(ProjectImageEntry<BufferedImage> entry, int place) {
        SlideStatus.set(entry, CaseStatus.STATE, state);
        SlideStatus.set(entry, CaseStatus.DIAGNOSIS, diagnosis);
        SlideStatus.set(entry, CaseStatus.GRADE, grade);
        SlideStatus.set(entry, CaseStatus.URGENCY, String.valueOf(urgency));
        SlideStatus.set(entry, CaseStatus.HELD, isHeld ? "true" : null);
        SlideStatus.set(entry, CaseStatus.AMENDED, isAmended ? "true" : null);
        SlideStatus.set(entry, CaseStatus.REVIEW_AGAIN, reviewAgain.isEmpty() ? null : String.join(" ", reviewAgain));
        if (place < slides.size()) {
            SlideStatus.publish(entry, slides.get(place));
        }
    }
}
