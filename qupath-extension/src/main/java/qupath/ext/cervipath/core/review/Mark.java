package qupath.ext.cervipath.core.review;

import com.google.gson.annotations.SerializedName;

/** What was done with a finding. Only a reclassification has a class. */
public record Mark(Action action, String className) {
    public enum Action {
        @SerializedName("seen")
        SEEN,
        @SerializedName("accepted")
        ACCEPTED,
        @SerializedName("dismissed")
        DISMISSED,
        @SerializedName("deleted")
        DELETED,
        @SerializedName("reclassified")
        RECLASSIFIED
    }
}
