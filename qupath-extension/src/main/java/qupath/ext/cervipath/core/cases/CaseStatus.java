package qupath.ext.cervipath.core.cases;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import qupath.ext.cervipath.core.results.Grade;
import qupath.lib.projects.ProjectImageEntry;

/** A case in the worklist, with its slides worst first. A slide of no known case is one by itself, and unnamed. */
public record CaseStatus(String name, boolean isNamed, List<SlideStatus> slides, Answer answer) {
    static final String STATE = "Cervipath case state";
    static final String DIAGNOSIS = "Cervipath whole case diagnosis";
    static final String GRADE = "Cervipath case grade";
    static final String URGENCY = "Cervipath case urgency";
    static final String HELD = "Cervipath case held";
    static final String AMENDED = "Cervipath case amended";
    static final String REVIEW_AGAIN = "Cervipath review case again";

    /** Open cases first. */
    static final Comparator<CaseStatus> WORK_ORDER = Comparator.comparing((CaseStatus each) -> each.state() == State.SIGNED_OUT)
            .thenComparingInt(each -> each.answer.urgency)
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

    /** What the engine last said. The diagnosis, the grade and the reasons to review again may be null. */
    public record Answer(
            State state, String diagnosis, Grade grade, int urgency, boolean isHeld, boolean isAmended, String reviewAgain) {}

    /** Until the engine has answered for all its slides together, a case is open and has no diagnosis. */
    static CaseStatus of(String name, boolean isNamed, List<SlideStatus> slides) {
        var bases = slides.stream().map(each -> each.entry().getMetadata().get(States.BASIS)).distinct().toList();
        var metadata = slides.getFirst().entry().getMetadata();
        var state = Stream.of(State.values()).filter(each -> each.toString().equals(metadata.get(STATE))).findFirst();
        if (bases.size() > 1 || bases.getFirst() == null || state.isEmpty()) {
            var open = slides.stream().anyMatch(SlideStatus::isBegun) ? State.IN_REVIEW : State.NEW;
            var worst = slides.getFirst();
            return new CaseStatus(name, isNamed, slides, new Answer(open, null, worst.automatic(), worst.urgency(), false, false, null));
        }
        var answer = new Answer(
                state.get(),
                metadata.get(DIAGNOSIS),
                Grade.find(metadata.get(GRADE)).orElse(null),
                SlideStatus.urgencyIn(metadata.get(URGENCY)),
                metadata.containsKey(HELD),
                metadata.containsKey(AMENDED),
                metadata.get(REVIEW_AGAIN));
        return new CaseStatus(name, isNamed, slides, answer);
    }

    public List<ProjectImageEntry<BufferedImage>> entries() {
        return slides.stream().map(SlideStatus::entry).toList();
    }

    public State state() {
        return answer.state;
    }

    public Optional<String> diagnosis() {
        return Optional.ofNullable(answer.diagnosis);
    }

    /** The worst from any run or reviewer. */
    public Optional<Grade> grade() {
        return Optional.ofNullable(answer.grade);
    }

    /** How many of its slides have no current grade. */
    public long notGraded() {
        return slides.stream().filter(slide -> slide.automatic() == null || slide.error() != null).count();
    }
}
