package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import qupath.lib.projects.ProjectImageEntry;

/** A case in the worklist, with its slides worst first. A slide of no known case is one by itself, and unnamed. */
public record CaseStatus(String name, boolean isNamed, List<SlideStatus> slides) {

    /** Open cases first. */
    static final Comparator<CaseStatus> WORK_ORDER = Comparator.comparing(
                    (CaseStatus each) -> each.state() == State.SIGNED_OUT)
            .thenComparing(each -> each.slides.getFirst(), SlideStatus.WORST_FIRST);

    public enum State {
        NEW,
        IN_REVIEW,
        SIGNED_OUT;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', ' ');
        }
    }

    public List<ProjectImageEntry<BufferedImage>> entries() {
        return slides.stream().map(SlideStatus::entry).toList();
    }

    public State state() {
        if (slides.stream().allMatch(SlideStatus::isSignedOut)) {
            return State.SIGNED_OUT;
        }
        return slides.stream().anyMatch(SlideStatus::isBegun) ? State.IN_REVIEW : State.NEW;
    }

    public Optional<Diagnosis> diagnosis() {
        return slides.stream().map(SlideStatus::signed).filter(Objects::nonNull).min(Comparator.comparing(Diagnosis::rank));
    }

    /** The worst automatic one. A slide that is only measured could hold anything, so its case has no mild grade. */
    public Optional<Grade> grade() {
        return slides.stream()
                .map(SlideStatus::automatic)
                .filter(Objects::nonNull)
                .min(Comparator.naturalOrder())
                .filter(grade -> grade.compareTo(Grade.REVIEW) <= 0 || slides.stream().noneMatch(SlideStatus::isMeasuredOnly));
    }

    /** How many of its slides have no current grade. */
    public long notGraded() {
        return slides.stream().filter(slide -> slide.automatic() == null || slide.error() != null).count();
    }
}
